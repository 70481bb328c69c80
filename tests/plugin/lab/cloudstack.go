package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	providerschema "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

// cloudstackProvider stands in for the plugin of a native backend. Its one type has arguments that the
// native type lacks, and its objects exist in state alone.
type cloudstackProvider struct{}

func (*cloudstackProvider) Metadata(_ context.Context, _ provider.MetadataRequest, response *provider.MetadataResponse) {
	response.TypeName = "cloudstack"
}

func (*cloudstackProvider) Schema(_ context.Context, _ provider.SchemaRequest, response *provider.SchemaResponse) {
	optional := providerschema.StringAttribute{Optional: true}
	response.Schema.Attributes = map[string]providerschema.Attribute{
		"api_url": optional, "api_key": optional, "secret_key": optional,
	}
}

func (*cloudstackProvider) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {
}

func (*cloudstackProvider) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (*cloudstackProvider) Resources(context.Context) []func() resource.Resource {
	text := schema.StringAttribute{Optional: true}
	network := &kept{"network", attributes{
		"name": text, "cidr": text, "zone": text, "network_offering": text, "ip6cidr": text, "ip6gateway": text,
		"bypass_vlan_overlap_check": schema.BoolAttribute{Optional: true},
	}}
	return []func() resource.Resource{func() resource.Resource { return network }}
}
