//go:build embedguest

package guest

import "embed"

//go:embed embedded/linux-*
var embedded embed.FS
