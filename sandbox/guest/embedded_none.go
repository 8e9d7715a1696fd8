//go:build !embedguest

package guest

import "embed"

// embedded has builds of cmd/ralph-guest, in a build with the tag embedguest. Here it is empty.
var embedded embed.FS
