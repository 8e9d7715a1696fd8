//go:build !linux

package pid1

import "errors"

// Main fails: containers run Linux.
func Main() error { return errors.New("the guest runs only on Linux") }
