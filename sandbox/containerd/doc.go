// Package containerd is the engine that runs containers as tasks of a
// containerd daemon. Their root filesystems are folders in ralph's own cache,
// so it needs neither a snapshotter nor containerd's image store. It needs Linux.
package containerd
