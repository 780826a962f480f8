package replay

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

// Markdown lays the report out for a pull request.
func (r *Report) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "## Replay of %s\n", inert(r.Headline()))
	for _, t := range r.tables() {
		if t.Title != "" {
			fmt.Fprintf(&out, "\n### %s\n", inert(t.Title))
		}
		fmt.Fprintf(&out, "\n| %s |\n%s|\n", strings.Join(t.Heading, " | "), strings.Repeat("|---", len(t.Heading)))
		for _, row := range t.Rows {
			for _, cell := range row {
				fmt.Fprintf(&out, "| %s ", asCell(cell))
			}
			out.WriteString("|\n")
		}
		if t.Footer != "" {
			fmt.Fprintf(&out, "\n%s\n", t.Footer)
		}
	}
	out.WriteString("\n### What this cannot know\n\n")
	for _, note := range r.Notes {
		fmt.Fprintf(&out, "- %s\n", inert(note))
	}
	return out.String()
}

var (
	figure = regexp.MustCompile(`^[0-9 ().%of-]*$`)
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&~|#@!]")
)

// asCell puts text in a code span, where a client's value can make no link, image or mention.
func asCell(text string) string {
	if figure.MatchString(text) {
		return text
	}
	return "`" + strings.NewReplacer("`", "'", "|", "¦").Replace(text) + "`"
}

// inert is for sentences, which hold the names of files and limits but no client's value.
func inert(text string) string { return markup.ReplaceAllString(terminal.Escape(text), `\$0`) }
