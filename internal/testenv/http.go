package testenv

import (
	"io"
	"net/http"
	"testing"
)

// A Response is an HTTP answer, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Get requests url, with headers given as name, value, name, value. A failure
// marks the test as failed and has status 0, so any goroutine may call it.
func Get(t testing.TB, url string, headers ...string) Response {
	t.Helper()
	response, err := get(url, headers...)
	if err != nil {
		t.Errorf("GET %s: %v", url, err)
	}
	return response
}

func get(url string, headers ...string) (Response, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return Response{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Response{}, err
	}
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(body)}, nil
}

// WaitForOK waits until the process answers url with 200.
func (p *Process) WaitForOK(url string) {
	p.t.Helper()
	p.WaitUntil(func() bool {
		response, err := get(url)
		return err == nil && response.Status == http.StatusOK
	})
}
