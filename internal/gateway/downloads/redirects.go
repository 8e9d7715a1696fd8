package downloads

import (
	"net/url"
	"slices"

	"ralph/internal/gateway/registries"
	"ralph/policy"
)

// commonStorage lists the hosts to which a common file may redirect. GitHub redirects to itself for a repository that has moved.
var commonStorage = []string{
	"github.com", "codeload.github.com", "objects.githubusercontent.com", "release-assets.githubusercontent.com",
	"github-releases.githubusercontent.com", "nodejs.org",
}

// goModuleStorage is where the public Go proxy keeps large modules.
const goModuleStorage = "storage.googleapis.com"

// Follows says whether the gateway may follow a redirect of d to target, and to which of that host's addresses.
//
// Registries keep files on storage hosts where anybody can have a bucket, so no sandbox may reach those. The gateway fetches from
// there in its place. It does so only for a package's path, as any other page might redirect to wherever the sandbox tells it to.
func (d Download) Follows(target *url.URL) policy.HostVerdict {
	origin := registries.OriginOf(target)
	usual := origin.TLS && origin.Port == 443
	switch {
	case !origin.TLS || target.User != nil:
		return policy.HostDenied
	case d.kind == commonFile && usual && slices.Contains(commonStorage, origin.Host),
		d.kind == packageFile && usual && origin.Host == goModuleStorage:
		return policy.HostNamed
	case d.kind == packageFile:
		return policy.AnyPublicHost().Check(origin.Host, origin.Port)
	}
	return policy.HostDenied
}

// IsCommonFile reports whether d asks for one of the files that Rules.Common allows.
func (d Download) IsCommonFile() bool { return d.kind == commonFile }
