package kubernetes

// What a container prints goes to the node's log files, and on to any log collector. So the job's stdio is named pipes instead, which an
// `exec` streams to ralph. The exec runs in a sidecar container, where the job can neither see nor signal it.
//
// The scripts need a POSIX shell and the core utilities, or BusyBox.

const (
	// pipesDir is shared by the two containers.
	pipesDir  = "/.ralph-pipes"
	probePort = "9418"
)

// The lines with which a job's container answers the stream. Any other is an error's text.
const (
	answerReady = "ready"
	answerOpen  = "open"
)

// makePipes starts each script, since any of them may be the first to run.
const makePipes = `pipes=` + pipesDir + `
(umask 0; mkfifo $pipes/in $pipes/out $pipes/err $pipes/life) 2>/dev/null
`

// removePipes keeps the job's commands from opening the stream. Both ends run it
// before the first answer passes, since each may remove only what its own user made.
const removePipes = `rm -f $pipes/in $pipes/out $pipes/err $pipes/life 2>/dev/null`

// functions are for the job's container and for the probe.
//
// git is the one network client that every image has, and its trace shows a request
// only once it is connected. closes wants two failures in a row, and allows 15 seconds, as some network plugins apply
// a policy after the pod has started. dash has another letter for the process limit.
const functions = `
reaches() {
	case $(GIT_TRACE_PACKET=1 timeout "$2" git ls-remote "git://$1/" 2>&1 </dev/null) in *git-upload-pack*) ;; *) false ;; esac
}
closes() {
	for _ in $(seq 60); do reaches "$@" || reaches "$@" || return 0; sleep 0.25 || sleep 1; done
	false
}
opens() {
	for _ in $(seq 10); do ! reaches "$1" 2 || return 0; sleep 0.25 || sleep 1; done
	false
}
listen() { { git daemon --port=` + probePort + ` || nc -ll -p ` + probePort + ` -e true; } & }
limit_processes() { ulimit -u "$1" 2>/dev/null || ulimit -p "$1"; }
`

// jobScript becomes the job's command, and so stays PID 1. Its arguments are the
// canary's address, the process limit, the file size limit in blocks, and the
// command. The first three may be empty. It waits for one line on the stream,
// which shows that ralph is connected. It opens the pipes before it tries the network:
// BusyBox gives up waiting for a pipe when a child ends, as the one that timeout leaves does.
const jobScript = `for tool in mkfifo cat head rm seq sleep timeout tr uname; do
	command -v $tool >/dev/null || { echo "it has no $tool" >&2; exit 127; }
done
` + makePipes + functions + `
exec <$pipes/in
read -r _ || exit
exec >$pipes/out 2>$pipes/err
` + removePipes + `
answer=` + answerReady + `
[ -z "$1" ] || closes "$1" 1 || answer=` + answerOpen + `
[ -z "$2" ] || limit_processes "$2" || answer="its shell cannot limit processes to $2"
[ -z "$3" ] || ulimit -f "$3" || answer="its shell cannot limit the size of files"
shift 3
command -v "$1" >/dev/null || answer="it has no $1"
echo "$answer"
[ "$answer" = ` + answerReady + ` ] || exit 1
unset KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT KUBERNETES_SERVICE_PORT_HTTPS KUBERNETES_PORT KUBERNETES_PORT_443_TCP \
	KUBERNETES_PORT_443_TCP_ADDR KUBERNETES_PORT_443_TCP_PORT KUBERNETES_PORT_443_TCP_PROTO
exec "$@"`

// sidecarScript keeps the sidecar alive for as long as streamScript runs. If ralph has died before it connects, opening the pipes ends both
// containers.
const sidecarScript = `trap exit TERM
` + makePipes + `
{ sleep 300; [ ! -p $pipes/in ] || : 3<>$pipes/in 4<>$pipes/life; } &
cat $pipes/life &
wait $!`

// streamScript copies between the exec's stdio and the pipes. It exits with the code endOfOutput once the job has closed its output. Zero
// would not do, since client-go can report a cut connection as exit code zero.
const (
	streamScript = makePipes + `exec 3>$pipes/life 4<&0
cat <&4 >$pipes/in 2>/dev/null 3>&- &
exec 5<$pipes/out 6<$pipes/err
` + removePipes + `
cat <&6 >&2 3>&- &
cat <&5 3>&- && wait $! && exit 42`
	endOfOutput = 42
)
