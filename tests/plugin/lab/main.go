// Command lab is a provider plugin for trueup's tests. It shows the parts of the protocol that
// no packaged provider shows cheaply. Its objects exist in state alone.
package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

func main() {
	options := providerserver.ServeOpts{Address: "example.com/trueup/lab"}
	newProvider := func() provider.Provider { return &labProvider{} }
	if err := providerserver.Serve(context.Background(), newProvider, options); err != nil {
		log.Fatal(err)
	}
}

type labProvider struct{}

func (*labProvider) Metadata(_ context.Context, _ provider.MetadataRequest, response *provider.MetadataResponse) {
	response.TypeName = "lab"
}

// Schema has the settings by which real providers choose an account or a cluster. They have no effect.
func (*labProvider) Schema(_ context.Context, _ provider.SchemaRequest, response *provider.SchemaResponse) {
	optional := schema.StringAttribute{Optional: true}
	role := schema.NestedBlockObject{
		Attributes: map[string]schema.Attribute{"role_arn": optional, "session_name": optional},
	}
	response.Schema = schema.Schema{
		Attributes: map[string]schema.Attribute{
			"region":      optional,
			"profile":     optional,
			"config_path": optional,
			"access_key":  optional,
			"token":       schema.StringAttribute{Optional: true, Sensitive: true},
		},
		Blocks: map[string]schema.Block{"assume_role": schema.ListNestedBlock{NestedObject: role}},
	}
}

func (*labProvider) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {
}

func (*labProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{newNote, newServer, newRecord, newLogin, newVault, newRelease}
}

func (*labProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{newDirectory}
}
