// Collector is an OpenTelemetry Collector with the OTLP receiver, and an exporter that prints a line of JSON for
// each profile. Its one argument is the address to listen on.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper/xexporterhelper"
	"go.opentelemetry.io/collector/exporter/xexporter"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/service/telemetry"
)

const configuration = `yaml:
receivers: {otlp: {protocols: {http: {endpoint: "%s"}}}}
exporters: {print: {}}
service: {pipelines: {profiles: {receivers: [otlp], exporters: [print]}}}
`

type line struct {
	Resource map[string]any `json:"resource"`
	ID       string         `json:"id"`
	Type     string         `json:"type"`
	Total    int64          `json:"total"`
}

func printProfiles(_ context.Context, request pprofile.Profiles) error {
	for _, resource := range request.ResourceProfiles().All() {
		for _, scope := range resource.ScopeProfiles().All() {
			for _, profile := range scope.Profiles().All() {
				kind := request.Dictionary().StringTable().At(int(profile.SampleType().TypeStrindex()))
				next := line{resource.Resource().Attributes().AsRaw(), profile.ProfileID().String(), kind, 0}
				for _, sample := range profile.Samples().All() {
					next.Total += sample.Values().At(0)
				}
				if err := json.NewEncoder(os.Stdout).Encode(next); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func factories() (otelcol.Factories, error) {
	create := func(ctx context.Context, settings exporter.Settings, config component.Config) (xexporter.Profiles, error) {
		return xexporterhelper.NewProfiles(ctx, settings, config, printProfiles)
	}
	empty := func() component.Config { return &struct{}{} }
	printer := xexporter.NewFactory(component.MustNewType("print"), empty,
		xexporter.WithProfiles(create, component.StabilityLevelDevelopment))
	otlp := otlpreceiver.NewFactory()
	return otelcol.Factories{
		Receivers: map[component.Type]receiver.Factory{otlp.Type(): otlp},
		Exporters: map[component.Type]exporter.Factory{printer.Type(): printer},
		Telemetry: telemetry.NewFactory(empty),
	}, nil
}

func main() {
	resolver := confmap.ResolverSettings{
		ProviderFactories: []confmap.ProviderFactory{yamlprovider.NewFactory()},
		DefaultScheme:     "yaml",
	}
	command := otelcol.NewCommand(otelcol.CollectorSettings{
		BuildInfo:              component.NewDefaultBuildInfo(),
		Factories:              factories,
		ConfigProviderSettings: otelcol.ConfigProviderSettings{ResolverSettings: resolver},
	})
	command.SetArgs([]string{
		"--feature-gates=service.profilesSupport", "--config", fmt.Sprintf(configuration, os.Args[1]),
	})
	if err := command.Execute(); err != nil {
		log.Fatal(err)
	}
}
