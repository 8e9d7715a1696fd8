//go:build !embedguest

package guest

// embedded is a static Linux build of ralph, in a build with the tag embedguest. Here there is none.
var embedded string
