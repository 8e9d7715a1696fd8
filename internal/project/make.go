package project

import (
	"slices"
	"strings"
)

func detectMake(t tree) Detected {
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	i := slices.IndexFunc(names, func(name string) bool { return t.has(name) })
	if i < 0 {
		return Detected{}
	}
	found := Detected{Programs: []string{"make", "cc", "c++"}}
	targets := makeTargets(t.read(names[i]))
	for _, target := range []string{"test", "check"} {
		if slices.Contains(targets, target) {
			found.Gates = []Gate{NewGate("make "+target, "make "+target)}
			break
		}
	}
	return found
}

func makeTargets(makefile string) (targets []string) {
	for line := range strings.Lines(makefile) {
		names, rest, isRule := strings.Cut(line, ":")
		assigns := strings.HasPrefix(strings.TrimLeft(rest, ":"), "=")
		if isRule && !assigns && !strings.ContainsAny(names, "\t#=") {
			targets = append(targets, strings.Fields(names)...)
		}
	}
	return targets
}
