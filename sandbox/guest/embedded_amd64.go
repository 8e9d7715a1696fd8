//go:build embedguest

package guest

import _ "embed"

//go:embed embedded/linux-amd64
var embedded string
