package admin

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// SignIn says how a proxy that signs people in tells who they are. Weir listens
// to it only on a request that brings a token which the tokens file marks as a proxy's.
type SignIn struct {
	UserHeader   string
	GroupsHeader string
	// Writers may make changes: names, groups as group:NAME, or * for all. Everyone else only reads.
	Writers []string
}

// personName has no comma, with which a proxy would join its own value to one that the browser sent.
var personName = regexp.MustCompile(`^[^\pC,]{1,128}$`)

// person returns the one for whom a proxy speaks. basicUser is empty unless the proxy sent its token as a Basic password.
func (s SignIn) person(r *http.Request, proxy, basicUser string) (caller, error) {
	// Behind a proxy the browser brings a cookie by itself, also to a request that another site has made it send.
	if err := checkSameSite(r); err != nil {
		return caller{}, err
	}
	name := basicUser
	if name == "" {
		name = strings.Join(r.Header.Values(s.UserHeader), ",")
	}
	if name = strings.TrimSpace(name); !personName.MatchString(name) {
		return caller{}, fail(http.StatusForbidden, "the token of %s is a proxy's, so it must come with one person's name: in the header %s, or as the Basic user", proxy, s.UserHeader)
	}
	return caller{name: name + " via " + proxy, canWrite: s.mayWrite(name, r.Header.Values(s.GroupsHeader)), isPerson: true}, nil
}

func (s SignIn) mayWrite(name string, groupHeaders []string) bool {
	var groups []string
	for group := range strings.SplitSeq(strings.Join(groupHeaders, ","), ",") {
		groups = append(groups, strings.TrimSpace(group))
	}
	return slices.ContainsFunc(s.Writers, func(writer string) bool {
		if group, isGroup := strings.CutPrefix(writer, "group:"); isGroup {
			return group != "" && slices.Contains(groups, group)
		}
		return writer == "*" || writer == name
	})
}
