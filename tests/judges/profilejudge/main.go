// Profilejudge decodes a pprof or an OTLP file with its makers' own library, and prints its stacks as JSON.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

type sample struct {
	Frames []string `json:"frames"`
	Values []int64  `json:"values"`
	Thread string   `json:"thread"`
}

type result struct {
	Types   []string `json:"types"`
	Period  int64    `json:"period"`
	Samples []sample `json:"samples"`
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func readPprof(data []byte) result {
	parsed := must(profile.ParseData(data))
	out := result{Period: parsed.Period}
	for _, kind := range parsed.SampleType {
		out.Types = append(out.Types, kind.Type+"/"+kind.Unit)
	}
	for _, each := range parsed.Sample {
		next := sample{Values: each.Value}
		for _, location := range each.Location {
			next.Frames = append(next.Frames, location.Line[0].Function.Name)
		}
		for _, name := range each.Label["thread"] {
			next.Thread = name
		}
		out.Samples = append(out.Samples, next)
	}
	return out
}

func readOtlp(data []byte) result {
	parsed := must((&pprofile.ProtoUnmarshaler{}).UnmarshalProfiles(data))
	tables := parsed.Dictionary()
	text := func(index int32) string { return tables.StringTable().At(int(index)) }
	only := parsed.ResourceProfiles().At(0).ScopeProfiles().At(0).Profiles().At(0)
	kind := text(only.SampleType().TypeStrindex()) + "/" + text(only.SampleType().UnitStrindex())
	out := result{Period: only.Period(), Types: []string{kind}}
	for _, each := range only.Samples().All() {
		next := sample{Values: each.Values().AsRaw()}
		for _, location := range tables.StackTable().At(int(each.StackIndex())).LocationIndices().All() {
			function := tables.LocationTable().At(int(location)).Lines().At(0).FunctionIndex()
			next.Frames = append(next.Frames, text(tables.FunctionTable().At(int(function)).NameStrindex()))
		}
		for _, attribute := range each.AttributeIndices().All() {
			next.Thread = tables.AttributeTable().At(int(attribute)).Value().Str()
		}
		out.Samples = append(out.Samples, next)
	}
	return out
}

func main() {
	read := map[string]func([]byte) result{"pprof": readPprof, "otlp": readOtlp}[os.Args[1]]
	must(os.Stdout.Write(must(json.Marshal(read(must(os.ReadFile(os.Args[2])))))))
}
