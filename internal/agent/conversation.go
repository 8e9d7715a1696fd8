package agent

import (
	"path"
	"slices"

	"ralph/sandbox/guest"
)

// withConversation wraps args so that the folder in which the agent saves conversations is a link into r.Conversation, if that is set. The
// rest of the home stays fresh, so that no setting outlives the container. Each agent gets its own subfolder, since the fallback agent may
// use the same Conversation.
func (r Request) withConversation(inHome string, args []string) []string {
	if r.Conversation == "" {
		return args
	}
	const script = `mkdir -p "$1" "${2%/*}" && ln -s "$1" "$2" && shift 2 && exec "$@"`
	return slices.Concat([]string{"sh", "-c", script, "sh", path.Join(r.Conversation, args[0]), path.Join(guest.Home, inHome)}, args)
}
