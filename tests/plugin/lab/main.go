// Command lab is a provider plugin for trueup's tests. It shows the parts of the protocol that
// no packaged provider shows cheaply. Its objects exist in state alone, or on the test's desk.
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

func main() {
	options := providerserver.ServeOpts{Address: "example.com/trueup/lab"}
	newProvider := func() provider.Provider { return &labProvider{} }
	if strings.HasSuffix(os.Args[0], "-cloudstack") {
		newProvider = func() provider.Provider { return &cloudstackProvider{} }
	}
	if err := providerserver.Serve(context.Background(), newProvider, options); err != nil {
		log.Fatal(err)
	}
}

type labProvider struct{}

func (*labProvider) Metadata(_ context.Context, _ provider.MetadataRequest, response *provider.MetadataResponse) {
	response.TypeName = "lab"
}

// Schema has the desk's url and token. The other settings are those of real providers, and have no effect.
func (*labProvider) Schema(_ context.Context, _ provider.SchemaRequest, response *provider.SchemaResponse) {
	optional := schema.StringAttribute{Optional: true}
	role := schema.NestedBlockObject{
		Attributes: map[string]schema.Attribute{"role_arn": optional, "session_name": optional},
	}
	tags := schema.NestedBlockObject{
		Attributes: map[string]schema.Attribute{"tags": schema.MapAttribute{Optional: true, ElementType: types.StringType}},
	}
	response.Schema = schema.Schema{
		Attributes: map[string]schema.Attribute{
			"url":         optional,
			"region":      optional,
			"profile":     optional,
			"config_path": optional,
			"access_key":  optional,
			"token":       schema.StringAttribute{Optional: true, Sensitive: true},
		},
		Blocks: map[string]schema.Block{
			"assume_role":  schema.ListNestedBlock{NestedObject: role},
			"default_tags": schema.ListNestedBlock{NestedObject: tags},
		},
	}
}

func (*labProvider) Configure(ctx context.Context, request provider.ConfigureRequest, response *provider.ConfigureResponse) {
	problems := &response.Diagnostics
	client := desk{url: join(ctx, request.Config, problems, "url"), token: join(ctx, request.Config, problems, "token")}
	response.ResourceData, response.EphemeralResourceData, response.ListResourceData = client, client, client
}

func (*labProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		newNote, newServer, newRecord, newLogin, newVault, newRelease, newBox,
		func() resource.Resource { return newItem() },
		func() resource.Resource { return newTicket() },
	}
}

func (*labProvider) ListResources(context.Context) []func() list.ListResource {
	return []func() list.ListResource{
		func() list.ListResource { return newItem() },
		func() list.ListResource { return newTicket() },
	}
}

func (*labProvider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{newLease}
}

func (*labProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{newDirectory}
}
