// Profilejudge decodes a pprof or an OTLP file with its makers' own library, or a JFR file with Pyroscope's,
// and prints its stacks as JSON. Given a sample rate, it also prints the totals that Pyroscope makes of JFR.
package main

import (
	"encoding/json"
	"io"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/grafana/jfr-parser/parser"
	"github.com/grafana/jfr-parser/parser/types"
	"github.com/grafana/jfr-parser/pprof"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

type sample struct {
	Frames []string `json:"frames"`
	Values []int64  `json:"values"`
	Thread string   `json:"thread"`
	Span   string   `json:"span"`
	Trace  string   `json:"trace"`
	SpanID string   `json:"spanId"`
}

type result struct {
	Types   []string `json:"types"`
	Period  int64    `json:"period"`
	Samples []sample `json:"samples"`

	// Of OTLP.
	PeriodType string         `json:"periodType"`
	Time       uint64         `json:"time"`
	Resource   map[string]any `json:"resource"`

	// Of JFR, by the profile's name and its type of value.
	Totals map[string]int64 `json:"totals"`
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
		label := func(key string) string { return strings.Join(each.Label[key], ",") }
		next.Thread, next.Span = label("thread"), label("span_name")
		next.Trace, next.SpanID = label("trace_id"), label("span_id")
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
	out := result{Period: only.Period(), Types: []string{kind}, Time: uint64(only.Time())}
	out.PeriodType = text(only.PeriodType().TypeStrindex()) + "/" + text(only.PeriodType().UnitStrindex())
	out.Resource = parsed.ResourceProfiles().At(0).Resource().Attributes().AsRaw()
	for _, each := range only.Samples().All() {
		next := sample{Values: each.Values().AsRaw()}
		for _, location := range tables.StackTable().At(int(each.StackIndex())).LocationIndices().All() {
			function := tables.LocationTable().At(int(location)).Lines().At(0).FunctionIndex()
			next.Frames = append(next.Frames, text(tables.FunctionTable().At(int(function)).NameStrindex()))
		}
		attributes := map[string]string{}
		for _, index := range each.AttributeIndices().All() {
			attribute := tables.AttributeTable().At(int(index))
			attributes[text(attribute.KeyStrindex())] = attribute.Value().Str()
		}
		link := tables.LinkTable().At(int(each.LinkIndex()))
		next.Thread, next.Span = attributes["thread.name"], attributes["span.name"]
		next.Trace, next.SpanID = link.TraceID().String(), link.SpanID().String()
		out.Samples = append(out.Samples, next)
	}
	return out
}

func totalsOfJfr(data []byte, rate int64) map[string]int64 {
	totals := map[string]int64{}
	for _, each := range must(pprof.ParseJFR(data, &pprof.ParseInput{SampleRate: rate}, nil)).Profiles {
		text := each.Profile.StringTable
		for i, kind := range each.Profile.SampleType {
			for _, sample := range each.Profile.Sample {
				totals[each.Metric+":"+text[kind.Type]+"/"+text[kind.Unit]] += sample.Value[i]
			}
		}
	}
	return totals
}

// The values of a sample are its counts on the CPU, by the wall clock, of allocations and of waits for a lock.
func readJfr(data []byte) result {
	in := parser.NewParser(data, parser.Options{})
	out := result{Types: []string{"cpu", "wall", "alloc", "lock"}}
	add := func(stack types.StackTraceRef, values ...int64) {
		next := sample{Values: values}
		for _, frame := range in.GetStacktrace(stack).Frames {
			next.Frames = append(next.Frames, in.GetSymbolString(in.GetMethod(frame.Method).Name))
		}
		out.Samples = append(out.Samples, next)
	}
	for {
		kind, err := in.ParseEvent()
		if err == io.EOF {
			return out
		}
		switch must(kind, err) {
		case in.TypeMap.T_EXECUTION_SAMPLE:
			add(in.ExecutionSample.StackTrace, 1, 0, 0, 0)
		case in.TypeMap.T_WALL_CLOCK_SAMPLE:
			add(in.WallClockSample.StackTrace, 0, int64(in.WallClockSample.Samples), 0, 0)
		case in.TypeMap.T_ALLOC_IN_NEW_TLAB:
			add(in.ObjectAllocationInNewTLAB.StackTrace, 0, 0, 1, 0)
		case in.TypeMap.T_ALLOC_OUTSIDE_TLAB:
			add(in.ObjectAllocationOutsideTLAB.StackTrace, 0, 0, 1, 0)
		case in.TypeMap.T_ALLOC_SAMPLE:
			add(in.ObjectAllocationSample.StackTrace, 0, 0, 1, 0)
		case in.TypeMap.T_MONITOR_ENTER:
			add(in.JavaMonitorEnter.StackTrace, 0, 0, 0, 1)
		case in.TypeMap.T_THREAD_PARK:
			add(in.ThreadPark.StackTrace, 0, 0, 0, 1)
		}
	}
}

func main() {
	read := map[string]func([]byte) result{"pprof": readPprof, "otlp": readOtlp, "jfr": readJfr}[os.Args[1]]
	data := must(os.ReadFile(os.Args[2]))
	out := read(data)
	if len(os.Args) > 3 {
		out.Totals = totalsOfJfr(data, must(strconv.ParseInt(os.Args[3], 10, 64)))
	}
	must(os.Stdout.Write(must(json.Marshal(out))))
}
