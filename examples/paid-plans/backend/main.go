// Command backend stands in for the API of the paid-plans recipe. Its GET /usage shows a customer what it has used.
//
// It believes the headers that Envoy fills from the verified token, so nothing but Envoy may reach it.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8000", "`address` to serve")
	weir := flag.String("weir", "http://127.0.0.1:8080", "`URL` of Weir's HTTP listener")
	flag.Parse()

	mux := http.NewServeMux()
	mux.HandleFunc("GET /usage", func(w http.ResponseWriter, r *http.Request) { showUsage(w, r, *weir) })
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello\n") })
	server := &http.Server{Addr: *listen, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// showUsage takes nothing from the query or the body, since Weir tells of any customer that it is asked about.
func showUsage(w http.ResponseWriter, r *http.Request, weir string) {
	customer := r.Header.Get("X-Customer")
	if customer == "" {
		http.Error(w, "the token names no customer", http.StatusForbidden)
		return
	}
	// These are the entries that envoy.yaml sends, in the same order.
	usage, err := askWeir(r.Context(), weir, []entry{
		{"plan", cmp.Or(r.Header.Get("X-Plan"), "none")},
		{"customer", customer},
		{"weir.anchor", r.Header.Get("X-Billing-Day")},
	})
	if err != nil {
		log.Print(err)
		http.Error(w, "the usage is not known just now", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store") // the URL is the same for every customer
	_, _ = w.Write(usage)
}

type entry struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

func askWeir(ctx context.Context, weir string, entries []entry) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	body, err := json.Marshal(map[string]any{"domain": "paid-plans", "descriptors": []any{map[string]any{"entries": entries}}})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, weir+"/usage", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("POST %s/usage: %s", weir, response.Status)
	}
	return io.ReadAll(response.Body)
}
