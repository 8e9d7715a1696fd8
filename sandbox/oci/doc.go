// Package oci builds the OCI runtime configuration that the runc and containerd
// engines share, and finds out which limits this machine's cgroups can enforce.
// It is empty on systems other than Linux.
package oci
