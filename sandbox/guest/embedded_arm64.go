//go:build embedguest

package guest

import _ "embed"

//go:embed embedded/linux-arm64
var embedded string
