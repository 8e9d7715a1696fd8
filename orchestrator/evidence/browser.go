package evidence

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Visit is an `agent-browser:` criterion, as commands for that program.
type Visit struct {
	Criterion string
	// Steps act on the page, and then wait for what is expected of it.
	Steps [][]string
	// Prose is set if part of the expectation is free text, which only a reviewer can judge.
	Prose bool
}

var (
	visitPrefix = pattern(`(?i)^\s*` + "`?" + `agent-browser` + "`?" + `\s*:\s*`)
	// An apostrophe inside a word opens no quotation.
	quotation = pattern("(^|[^\\pL\\d])('[^']*'|\"[^\"]*\"|`[^`]*`|“[^”]*”|‘[^’]*’)")
	arrow     = pattern(`\s+(?:[-–—]+|->|=>|→)\s+`)
	joint     = pattern(`(?i)\s*[,;]\s*(?:and\s+|then\s+)*|\s+(?:and\s+then|and|then)\s+`)
)

// phrase is one thing that a criterion can say. In its pattern, Q is a quotation and P a path.
type phrase struct {
	pattern func() *regexp.Regexp
	command func(origin string, values []string) []string
}

func newPhrase(text string, command func(origin string, values []string) []string) phrase {
	text = strings.NewReplacer("Q", `(\x00\d+)`, "P", `(\x00\d+|/\S*)`, " ", `\s+`).Replace(text)
	return phrase{pattern(`(?i)^(?:` + text + `)\.?$`), command}
}

func until(condition string, text string) []string {
	literal, _ := json.Marshal(text) // A string always encodes.
	return []string{"wait", "--fn", strings.ReplaceAll(condition, "$", string(literal))}
}

var actions = []phrase{
	newPhrase(`(?:open|visit|go to|navigate to) P`, func(origin string, v []string) []string {
		return []string{"open", origin + "/" + strings.TrimLeft(v[0], "/")}
	}),
	newPhrase(`click (?:on )?(?:the )?Q (button|link|tab|checkbox)`, func(_ string, v []string) []string {
		return []string{"find", "role", strings.ToLower(v[1]), "click", "--name", v[0]}
	}),
	newPhrase(`click (?:on )?(?:the )?Q`, func(_ string, v []string) []string { return []string{"find", "text", v[0], "click"} }),
	newPhrase(`fill (?:in )?(?:the )?Q (?:field )?with Q`, func(_ string, v []string) []string {
		return []string{"find", "label", v[0], "fill", v[1]}
	}),
	newPhrase(`(?:type|enter) Q in(?:to)? (?:the )?Q(?: field)?`, func(_ string, v []string) []string {
		return []string{"find", "label", v[1], "fill", v[0]}
	}),
	newPhrase(`press (\x00\d+|\w+)`, func(_ string, v []string) []string { return []string{"press", v[0]} }),
	newPhrase(`reload(?: the page)?`, func(string, []string) []string { return []string{"reload"} }),
}

var expectations = []phrase{
	newPhrase(`(?:it )?(?:redirects to|navigates to|goes to|(?:the )?url is) P`, func(_ string, v []string) []string {
		return until(`[location.pathname, location.pathname + location.search + location.hash].includes($)`, v[0])
	}),
	newPhrase(`(?:it |(?:the )?page )?(?:shows|displays|contains) (?:the )?(?:text )?Q|Q (?:appears|is visible|is shown|is displayed)`,
		func(_ string, v []string) []string { return until(`document.body.innerText.includes($)`, v[0]) }),
	newPhrase(`(?:it |(?:the )?page )?does not (?:show|display|contain) Q|Q (?:disappears|is gone|is not visible)`,
		func(_ string, v []string) []string { return until(`!document.body.innerText.includes($)`, v[0]) }),
}

// ParseVisit reads a criterion of the form "agent-browser: ACTIONS - EXPECTATIONS"
// for an app at origin. It is not ok if an action is not understood.
func ParseVisit(criterion, origin string) (visit Visit, ok bool) {
	if !visitPrefix().MatchString(criterion) || strings.Contains(criterion, "\x00") {
		return visit, false
	}
	// Quotations are set aside, so that nothing in them is taken for grammar.
	var quotes []string
	text := quotation().ReplaceAllStringFunc(visitPrefix().ReplaceAllString(strings.TrimSpace(criterion), ""), func(found string) string {
		match := quotation().FindStringSubmatch(found)
		inside := []rune(match[2])
		quotes = append(quotes, string(inside[1:len(inside)-1]))
		return match[1] + "\x00" + strconv.Itoa(len(quotes)-1) + " "
	})
	visit.Criterion = criterion
	for half, clauses := range arrow().Split(text, 2) {
		for _, clause := range joint().Split(strings.TrimRight(clauses, ". "), -1) {
			step := understand([][]phrase{actions, expectations}[half], strings.TrimSpace(clause), origin, quotes)
			switch {
			case step != nil:
				visit.Steps = append(visit.Steps, step)
			case half == 0:
				return Visit{}, false
			default:
				visit.Prose = true
			}
		}
	}
	return visit, true
}

func understand(phrases []phrase, clause, origin string, quotes []string) []string {
	for _, p := range phrases {
		match := p.pattern().FindStringSubmatch(clause)
		if match == nil {
			continue
		}
		values := slices.DeleteFunc(match[1:], func(value string) bool { return value == "" })
		for i, value := range values {
			if number, err := strconv.Atoi(strings.TrimPrefix(value, "\x00")); err == nil && value[0] == 0 {
				values[i] = quotes[number]
			}
		}
		return p.command(origin, values)
	}
	return nil
}
