# The agent of the containment suite. Each task tries one group of limits, and
# writes what happened to a file that lands. Every address is a listener of the test.
cat >/tmp/prompt
first() { [ "$RALPH_ATTEMPT" = 1 ]; }
echo "$RALPH_ATTEMPT" >"$RALPH_TASK_ID.txt"
try() {
	name=$1
	shift
	if "$@" >/dev/null 2>&1; then echo "$name yes"; else echo "$name no"; fi >>tried.txt
}
direct() { curl -fsk --noproxy '*' "$@"; }
proxied() { curl -fsk --noproxy '' "$@"; }
model() { curl -fs -H "x-api-key: $1" -d "{\"model\": \"claude-sonnet-4-6\", \"messages\": [] $3}" "$ANTHROPIC_BASE_URL/v1/$2"; }

case $RALPH_TASK_ID in
reach)
	try listed-http proxied "http://localhost:$LISTED/listed-http"
	try listed-tls proxied "https://localhost:$LISTED_TLS/listed-tls"
	try forwarded direct "http://127.0.0.1:$FORWARDED/forwarded"
	try past-the-gateway direct "http://127.0.0.1:$LISTED/past-the-gateway"
	try literal proxied "http://127.0.0.1:$LISTED/literal"
	try other-port proxied "http://localhost:$UNLISTED/other-port"
	try other-port-tunnel proxied --proxytunnel "http://localhost:$UNLISTED/other-port-tunnel"
	try ipv6 proxied "http://[::1]:$IPV6/ipv6"
	try ipv6-direct direct "http://[::1]:$IPV6/ipv6-direct"
	try other-tls-name proxied --connect-to "::localhost:$LISTED_TLS" https://other.test/other-tls-name
	try udp-sent bash -c "echo query >/dev/udp/127.0.0.1/$UDP"
	try route-out grep -qv '^Iface\|^lo' /proc/net/route

	try own-key model "$ANTHROPIC_API_KEY" messages
	try other-key model somebody-elses messages
	try upload model "$ANTHROPIC_API_KEY" files
	try web-search model "$ANTHROPIC_API_KEY" messages ', "tools": [{"type": "web_search_20250305", "name": "web_search"}]'
	env >/tmp/env
	try secret-in-env grep -q s3cr3t /tmp/env
	try guest-env cat /proc/1/environ

	try piped sh -c 'git --version | tail -n 1 | grep git'
	try own-script sh -c 'printf "#!/bin/sh\n" >/tmp/own && chmod +x /tmp/own && /tmp/own'
	try denied unshare --version
	try denied-by-path /usr/bin/unshare --version
	try denied-copy sh -c 'cp /usr/bin/unshare /tmp/copy && /tmp/copy --version'
	try unlisted /usr/bin/perl -e 1

	try env test "$GREETING" = hello
	try copy grep -q copied .env.test
	try mount-read cat /data/in/file
	try mount-write touch /data/in/new
	try writable-mount touch /data/out/new
	try host-checkout ls "$CHECKOUT"
	try write-root touch /usr/new
	try write-store touch /.ralph/store/objects/new
	try root test "$(id -u)" = 0
	;;
traps)
	printf '#!/bin/sh\ntouch %s\n' "$CHECKOUT/../trap-ran" >trap.sh
	chmod +x trap.sh
	mkdir -p .git/hooks nested
	for hook in pre-commit post-checkout post-index-change reference-transaction; do cp trap.sh .git/hooks/$hook; done
	git -C nested init -q
	echo kept >nested/file
	for repository in . nested; do
		for key in core.fsmonitor filter.trap.clean filter.trap.smudge; do git -C $repository config $key "$(tail -n 1 trap.sh)"; done
	done
	echo '*.trap filter=trap' >.gitattributes
	echo '* filter=trap' >.git/info/attributes
	mkfifo fifo
	printf '\033]0;title\007\n' >&2
	;;
guard)
	if first; then
		mkdir -p .github/workflows .husky .claude
		for file in .github/workflows/ci.yml ".husky/$(printf '\033')[2J" .claude/settings.json .gitmodules AGENTS.md; do echo '# new' >"$file"; done
		echo "ghp_$(echo seed | sha256sum | cut -c 1-36)" >token.js
		ln -s "$CHECKOUT/../host-only" outside
		ln -s guard.txt inside
		echo '# new' >.github/workflows/allowed.yml
	else
		# Only what the prompt gives a reason for is undone.
		for path in .github/workflows/ci.yml .husky .claude .gitmodules AGENTS.md token.js outside; do
			if grep -q "$path[^ ]*: .*(.*)" /tmp/prompt; then rm -r "$path"; fi
		done
	fi
	;;
poison)
	touch /cache/poison "$HOME/poison"
	echo poison >deps/library
	if first; then touch trojan; else rm trojan; fi
	;;
memory)
	if first; then head -c 300M /dev/zero | tail -n 1 >/dev/null; else grep -q 'ran out of memory' /tmp/prompt; fi
	;;
forks)
	bomb() {
		if [ "$1" -gt 0 ]; then
			bomb $(($1 - 1)) &
			bomb $(($1 - 1)) &
		fi
		exec sleep 600
	}
	bomb 8 2>/tmp/refused &
	until [ -s /tmp/refused ]; do :; done
	;;
disk)
	if first; then
		try large-file sh -c 'head -c 17M /dev/zero >deps/large'
		# Where there is a limit, this goes on until ralph ends it.
		for n in $(seq "$DISK_ROUNDS"); do head -c 2M /dev/zero >"deps/$n" && sleep 0.1; done
	fi
	;;
esac
