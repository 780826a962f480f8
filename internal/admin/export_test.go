package admin

import "slices"

// Routes returns the sorted query parameters of each "METHOD /path", and those that need a read-write token.
func Routes() (params map[string][]string, writes []string) {
	params = map[string][]string{"GET /openapi.yaml": nil}
	for _, r := range new(api).routes() {
		if r.searchable {
			r.params = append(r.params, "search")
		}
		if params[r.method+" "+r.path] = slices.Sorted(slices.Values(r.params)); r.writes {
			writes = append(writes, r.method+" "+r.path)
		}
	}
	return params, writes
}
