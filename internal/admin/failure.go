package admin

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/outage"
)

// A failure is an error with its HTTP status.
type failure struct {
	status     int
	message    string
	objections []wire.Objection
}

func (f *failure) Error() string { return f.message }

func fail(status int, format string, args ...any) error {
	return &failure{status: status, message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return fail(http.StatusBadRequest, format, args...) }

// quoted repeats a caller's word in an error. It is not for clients' values.
func quoted(word string) string { return strconv.Quote(mask.Short(word, 80)) }

// writeError takes an error without a status for a store's.
func writeError(w http.ResponseWriter, err error) {
	status, problem := http.StatusServiceUnavailable, wire.Problem{Message: outage.Reword(err.Error())}
	if f, ok := errors.AsType[*failure](err); ok {
		status, problem = f.status, wire.Problem{Message: err.Error(), Objections: f.objections}
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="weir"`)
	}
	problem.Code = map[int]string{
		http.StatusBadRequest:            "invalid",
		http.StatusUnauthorized:          "unauthorized",
		http.StatusForbidden:             "forbidden",
		http.StatusNotFound:              "not_found",
		http.StatusMethodNotAllowed:      "method_not_allowed",
		http.StatusRequestEntityTooLarge: "too_large",
		http.StatusUnsupportedMediaType:  "unsupported_media_type",
		http.StatusServiceUnavailable:    "unavailable",
	}[status]
	writeJSON(w, status, wire.Failure{Error: problem})
}
