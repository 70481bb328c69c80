package main

import (
	"context"
	"crypto/rand"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

type attributes = map[string]schema.Attribute

// kept is a type whose objects are what was planned. Each gets a random id, so a test can tell a
// replacement from an update.
type kept struct {
	suffix    string
	arguments attributes
}

func (k *kept) Metadata(_ context.Context, request resource.MetadataRequest, response *resource.MetadataResponse) {
	response.TypeName = request.ProviderTypeName + "_" + k.suffix
}

func (k *kept) Schema(_ context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	lasting := []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	response.Schema.Attributes = attributes{"id": schema.StringAttribute{Computed: true, PlanModifiers: lasting}}
	maps.Copy(response.Schema.Attributes, k.arguments)
}

func (*kept) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	response.State.Raw = request.Plan.Raw
	response.Diagnostics.Append(response.State.SetAttribute(ctx, path.Root("id"), types.StringValue(rand.Text()))...)
}

func (*kept) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}

func (*kept) Update(_ context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	response.State.Raw = request.Plan.Raw
}

func (*kept) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}

// A note holds a text.
func newNote() resource.Resource {
	return &kept{"note", attributes{"text": schema.StringAttribute{Optional: true}}}
}

// A server is replaced when the disk at any position moves to another zone.
func newServer() resource.Resource {
	replacing := []planmodifier.String{stringplanmodifier.RequiresReplace()}
	disk := schema.NestedAttributeObject{Attributes: attributes{
		"name": schema.StringAttribute{Required: true},
		"zone": schema.StringAttribute{Required: true, PlanModifiers: replacing},
	}}
	return &kept{"server", attributes{"disks": schema.ListNestedAttribute{Required: true, NestedObject: disk}}}
}

// A record has a value of any type below the top level, whose type a state file has to spell out.
func newRecord() resource.Resource {
	content := attributes{"payload": schema.DynamicAttribute{Required: true}}
	return &kept{"record", attributes{"content": schema.SingleNestedAttribute{Required: true, Attributes: content}}}
}
