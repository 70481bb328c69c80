package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// directory looks people up, and puts each answer inside the argument that asked for it.
type directory struct{}

type person struct {
	Name  string       `tfsdk:"name"`
	Email types.String `tfsdk:"email"`
}

type directoryModel struct {
	Owner   person   `tfsdk:"owner"`
	Members []person `tfsdk:"members"`
}

func newDirectory() datasource.DataSource {
	return &directory{}
}

func (*directory) Metadata(_ context.Context, request datasource.MetadataRequest, response *datasource.MetadataResponse) {
	response.TypeName = request.ProviderTypeName + "_directory"
}

func (*directory) Schema(_ context.Context, _ datasource.SchemaRequest, response *datasource.SchemaResponse) {
	one := map[string]schema.Attribute{
		"name":  schema.StringAttribute{Required: true},
		"email": schema.StringAttribute{Computed: true},
	}
	response.Schema.Attributes = map[string]schema.Attribute{
		"owner":   schema.SingleNestedAttribute{Required: true, Attributes: one},
		"members": schema.ListNestedAttribute{Optional: true, NestedObject: schema.NestedAttributeObject{Attributes: one}},
	}
}

func (*directory) Read(ctx context.Context, request datasource.ReadRequest, response *datasource.ReadResponse) {
	var found directoryModel
	response.Diagnostics.Append(request.Config.Get(ctx, &found)...)
	if response.Diagnostics.HasError() {
		return
	}
	found.Owner.lookUp()
	for index := range found.Members {
		found.Members[index].lookUp()
	}
	response.Diagnostics.Append(response.State.Set(ctx, found)...)
}

func (p *person) lookUp() {
	p.Email = types.StringValue(p.Name + "@example.com")
}
