//go:build embedguest

package guest

import "embed"

//go:embed embedded/linux-*.gz
var embedded embed.FS
