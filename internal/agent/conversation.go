package agent

import (
	"path"
	"slices"

	"ralph/sandbox/guest"
)

// keeping returns args, made to run with a folder of the home leading into the
// request's conversation folder, if it has one. The rest of the home stays
// fresh, so that no setting outlives the container. Each program has a part of
// the folder to itself, since a fallback may take turns with it.
func (r Request) keeping(inHome string, args []string) []string {
	if r.Conversation == "" {
		return args
	}
	const script = `mkdir -p "$1" "${2%/*}" && ln -s "$1" "$2" && shift 2 && exec "$@"`
	return slices.Concat([]string{"sh", "-c", script, "sh", path.Join(r.Conversation, args[0]), path.Join(guest.Home, inHome)}, args)
}
