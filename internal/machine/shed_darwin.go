package machine

// ShedCode does nothing on macOS.
func ShedCode() {}
