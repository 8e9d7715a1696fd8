package policy

import (
	"path"
	"slices"
	"strings"
)

// Commands says which installed programs a job may run. Files in the folders
// that the job can write to are not its concern: those may always run.
type Commands struct {
	// Deny holds names that are refused.
	Deny []string `json:"deny"`
	// Allow holds the only names and absolute paths that may run. Nil allows all but Deny.
	Allow []string `json:"allow"`
}

// Restricts reports whether any program is refused.
func (c Commands) Restricts() bool { return len(c.Deny) > 0 || c.Allow != nil }

// deniedPrograms gain privileges, reach other machines or drive containers.
// Names in one entry are often one file, so allowing one of them allows all.
var deniedPrograms = []string{
	"sudo sudoedit", "su", "doas", "pkexec",
	"ssh slogin rsh rlogin", "scp rcp", "sftp", "sshd", "ssh-agent", "ssh-add",
	"nc netcat ncat nc.openbsd nc.traditional", "socat", "telnet", "ftp", "nmap", "tcpdump",
	"docker podman", "dockerd", "nerdctl", "ctr", "runc crun", "kubectl",
	"nsenter", "unshare", "mount", "umount", "systemctl", "crontab",
}

// basicPrograms are the shell, the core utilities and git.
const basicPrograms = `sh bash dash ash git
	[ arch b2sum base32 base64 basename cat chgrp chmod chown cksum comm cp csplit cut date dd df dirname du echo env
	expand expr false fmt fold groups head hostname id install join ln ls md5sum mkdir mkfifo mktemp mv nice nl nohup
	nproc numfmt od paste pr printenv printf pwd readlink realpath rm rmdir seq sha1sum sha224sum sha256sum sha384sum
	sha512sum shuf sleep sort split stat stdbuf stty sync tac tail tee test timeout touch tr true truncate tsort tty
	uname unexpand uniq unlink wc whoami yes
	awk sed grep egrep fgrep rg find xargs diff diff3 cmp patch file which tree jq hexdump xxd rev column
	tar gzip gunzip zcat bzip2 xz zstd zip unzip
	ps pgrep pkill kill free time flock setsid getconf getent getopt ldd locale tput`

// Commands gives the level's rules. At strict, named are the programs of the
// agent, the toolchain, setup and the gates. A repository chooses those without
// the user's trust, so only AllowCommands can lift a denied name.
func (p Policy) Commands(named []string) Commands {
	if p.Level == Minimal {
		return Commands{}
	}
	var rules Commands
	for _, entry := range deniedPrograms {
		names := strings.Fields(entry)
		if !slices.ContainsFunc(p.allowCommands, oneOf(names)) {
			rules.Deny = append(rules.Deny, names...)
		}
	}
	if p.Level == Moderate {
		return rules
	}
	allow := slices.Concat(strings.Fields(basicPrograms), named, p.allowCommands)
	allow = slices.DeleteFunc(allow, oneOf(rules.Deny))
	slices.Sort(allow)
	rules.Allow = slices.Compact(allow)
	return rules
}

func oneOf(names []string) func(program string) bool {
	return func(program string) bool { return slices.Contains(names, path.Base(program)) }
}
