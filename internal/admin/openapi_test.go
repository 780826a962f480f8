package admin_test

import (
	"cmp"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/admin"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

type openAPI struct {
	Paths map[string]map[string]struct {
		Parameters []struct {
			Name string
			Ref  string `yaml:"$ref"`
		}
	}
	schemas *jsonschema.Compiler
}

func readDocument(t testing.TB) *openAPI {
	t.Helper()
	text, doc := []byte(testenv.ReadFile(t, "internal/admin/openapi.yaml")), &openAPI{schemas: jsonschema.NewCompiler()}
	var tree map[string]any
	must(t, yaml.Unmarshal(text, doc))
	must(t, yaml.Unmarshal(text, &tree))
	// The document leaves room for later fields, but must name all of today's.
	for _, schema := range tree["components"].(map[string]any)["schemas"].(map[string]any) {
		schema.(map[string]any)["additionalProperties"] = false
	}
	doc.schemas.AssertFormat()
	must(t, doc.schemas.AddResource("openapi.json", tree))
	return doc
}

// check holds an answer, and a request that was accepted, to their schemas.
func (doc *openAPI) check(t testing.TB, route, sent string, got testenv.Response) {
	t.Helper()
	validate := func(pointer, text string) {
		t.Helper()
		schema, err := doc.schemas.Compile("openapi.json#" + pointer + "/content/application~1json/schema")
		must(t, err)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		must(t, err)
		if err := schema.Validate(value); err != nil {
			t.Errorf("%s: %v in %s", route, err, text)
		}
	}
	method, name, _ := strings.Cut(route, " ")
	operation := "/paths/" + strings.ReplaceAll(name, "/", "~1") + "/" + strings.ToLower(method)
	switch {
	case got.Status != http.StatusOK:
		validate("/components/responses/Failure", got.Body)
	case name == "/recordings": // its answer is JSON Lines
		validate(operation+"/requestBody", sent)
	case method == http.MethodPost:
		validate(operation+"/requestBody", sent)
		fallthrough
	case name != "/openapi.yaml":
		validate(operation+"/responses/200", got.Body)
	}
}

func TestDocumentHasTheRoutes(t *testing.T) {
	documented := map[string][]string{}
	for name, methods := range readDocument(t).Paths {
		for method, operation := range methods {
			var params []string
			for _, p := range operation.Parameters {
				params = append(params, cmp.Or(p.Name, path.Base(p.Ref)))
			}
			slices.Sort(params)
			documented[strings.ToUpper(method)+" "+name] = params
		}
	}
	if served, _ := admin.Routes(); !reflect.DeepEqual(documented, served) {
		t.Errorf("the document has\n%v\nand the API\n%v", documented, served)
	}
}
