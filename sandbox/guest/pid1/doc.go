// Package pid1 is the guest: ralph's own code as the first process of every
// container. It keeps the workspace, runs commands and relays their network
// connections, as package guest describes.
//
// Commands run as the guest's own user, so the guest relies on no file that a
// command could have written: it builds its git directory anew for each use,
// when no other process is alive.
package pid1
