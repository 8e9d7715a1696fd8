package sandbox

import "context"

// Isolator is an Engine whose containers must have a network interface, which
// something outside ralph has to close. Until Isolate has succeeded, they may reach anything.
type Isolator interface {
	// Isolate asks for the network to be closed, and proves that it is with
	// containers of that image. From then on, Start fails rather than return a
	// container whose network is open. progress is told of slow steps.
	Isolate(ctx context.Context, image Image, progress func(message string)) error
}

// OwnUID is the UID of Info.User on an engine that gives each volume a user of its own.
const OwnUID = -1
