package config

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/docker/go-units"

	"ralph/policy"
	"ralph/sandbox"
)

// scalar parses and checks one value. Numbers and times must be above zero,
// unless the key's check is "zero".
func (d *decoder) scalar(text string, k key) (err error) {
	check := k.tag.Get("check")
	switch target := k.value.Addr().Interface().(type) {
	case *string:
		if *target, err = checkText(text, check); err == nil {
			err = checkChoice(*target, k)
		}
	case *bool:
		*target, err = parseBool(text)
	case **bool:
		*target = new(bool)
		**target, err = parseBool(text)
	case *time.Duration:
		*target, err = parseDuration(text, check)
	case *policy.Level:
		*target, err = policy.ParseLevel(text)
	case *sandbox.Mount:
		*target, err = parseMount(text, d.request)
	case *float64:
		*target, err = parseNumber(text, check)
	default:
		var number int64
		number, err = parseWhole(text, check)
		k.value.SetInt(number)
	}
	return err
}

var mountType = reflect.TypeFor[sandbox.Mount]()

func checkText(text, check string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", errors.New("has a NUL character: remove it")
	}
	switch check {
	case "host":
		_, err := policy.ParseHosts([]string{text})
		return text, err
	case "glob":
		if text != "" {
			return policy.ParsePathPattern(text)
		}
	case "env":
		return text, checkVariable(text)
	case "branch":
		if text != "" {
			return text, checkRef(text, text)
		}
	case "prefix":
		return text, checkRef(text, text+"x")
	case "webhook":
		return text, checkWebhook(text)
	case "title":
		return text, checkTitle(text)
	case "pattern":
		if !doublestar.ValidatePattern(text) || !filepath.IsLocal(text) {
			return "", fmt.Errorf("%q is not a pattern for files in the folder: write one like *.md", text)
		}
	case "path", "folder":
		clean := path.Clean(text)
		if !filepath.IsLocal(clean) || clean == "." && check == "path" || strings.Contains(clean, "*") ||
			slices.Contains(strings.Split(strings.ToLower(clean), "/"), ".git") {
			return "", fmt.Errorf("%q is not a file or folder of the checkout: name one from its root, such as .env.test. "+
				"sandbox.mounts shows others to a sandbox", text)
		}
		return clean, nil
	case "object":
		if strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" || strings.Trim(text, ".-") != text {
			return "", fmt.Errorf("%q is not a name in Kubernetes: use lower-case letters and digits, with hyphens or dots between them", text)
		}
	case "program":
		if !path.IsAbs(text) && strings.ContainsAny(text, "/* \t\n") {
			return "", fmt.Errorf("%q is not a program: write one name or absolute path, without arguments", text)
		}
	}
	return text, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseDuration(text, check string) (time.Duration, error) {
	duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || duration < 0 || duration == 0 && check != "zero" {
		return 0, fmt.Errorf("%q is not a length of time above zero: write one like 90s, 15m or 1h30m", text)
	}
	return duration, nil
}

// largest keeps later arithmetic, such as CPUs in nanoseconds, from overflowing.
const largest = 1_000_000_000

func parseNumber(text, check string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil && (number > 0 && number <= largest || number == 0 && check == "zero"):
		return number, nil
	case check == "zero":
		return 0, fmt.Errorf("%q is not an amount: write one like 0, 20 or 2.50", text)
	}
	return 0, fmt.Errorf("%q is not a number above zero: write one like 2 or 0.5", text)
}

func parseWhole(text, check string) (int64, error) {
	if check == "size" {
		// The minimum catches a size whose unit was forgotten.
		size, err := units.RAMInBytes(text)
		if err != nil || size < units.MiB || size > units.PiB {
			return 0, fmt.Errorf("%q is not a size of at least 1m: write one like 512m or 4g", text)
		}
		return size, nil
	}
	least, limit := int64(1), int64(largest)
	switch check {
	case "percent":
		limit = 100
	case "port":
		limit = 65535
	case "zero":
		least = 0
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || number < least || number > limit {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, limit)
	}
	return number, nil
}

// parseMount reads host[:target][:ro|rw]. The target is the host's path unless it is given.
func parseMount(text string, request Request) (sandbox.Mount, error) {
	var mount sandbox.Mount
	paths, writable := strings.CutSuffix(text, ":rw")
	if !writable {
		paths = strings.TrimSuffix(text, ":ro")
	}
	source, target, hasTarget := strings.Cut(paths, ":")
	switch home := request.Getenv("HOME"); {
	case filepath.IsAbs(source):
		mount.Source = filepath.Clean(source)
	case (source == "~" || strings.HasPrefix(source, "~/")) && filepath.IsAbs(home):
		mount.Source = filepath.Join(home, source[1:])
	case source == "", source[0] == '~', source[0] == '$':
		return mount, fmt.Errorf("%q has no host path that ralph can expand: start it with /, ./ or, if HOME is set, ~/", text)
	default:
		mount.Source = filepath.Join(request.Root, source)
	}
	if !hasTarget {
		target = mount.Source
	}
	mount.Target, mount.Writable = path.Clean(target), writable
	if !path.IsAbs(target) || mount.Target == "/" || strings.Contains(target, ":") {
		return mount, fmt.Errorf("%q is not host[:target][:ro|rw] with an absolute target other than /", text)
	}
	return mount, nil
}
