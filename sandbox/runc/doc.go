// Package runc is the engine without a daemon: it runs the program runc, or
// crun, once for each container, as root or rootless. It needs Linux.
package runc
