// Command convert turns the Swagger 2.0 that swag writes into OpenAPI 3.
//
//	convert SWAGGER.json OPENAPI.json
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: convert SWAGGER.json OPENAPI.json")
	}
	if err := convert(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func convert(from, to string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	var swagger openapi2.T
	if err := json.Unmarshal(text, &swagger); err != nil {
		return err
	}
	converted, err := openapi2conv.ToV3(&swagger)
	if err != nil {
		return err
	}
	if text, err = json.MarshalIndent(converted, "", "  "); err != nil {
		return err
	}
	return os.WriteFile(to, append(text, '\n'), 0o644)
}
