package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// release repeats its values in attributes that are not sensitive, as a Helm release does.
type release struct{ kept }

type releaseModel struct {
	ID   types.String `tfsdk:"id"`
	Name types.String `tfsdk:"name"`
	// Values is a JSON object of strings.
	Values types.String `tfsdk:"values"`
	// Manifest is the same object in another layout, and Archive is that in Base64.
	Manifest types.String `tfsdk:"manifest"`
	Archive  types.String `tfsdk:"archive"`
	// Previous is the manifest before the last update.
	Previous types.String `tfsdk:"previous"`
	Link     types.String `tfsdk:"link"`
}

func newRelease() resource.Resource {
	required, computed := schema.StringAttribute{Required: true}, schema.StringAttribute{Computed: true}
	return &release{kept{"release", attributes{
		"name": required, "values": required,
		"manifest": computed, "archive": computed, "previous": computed, "link": computed,
	}}}
}

func (r *release) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	r.kept.Create(ctx, request, response)
	var made releaseModel
	response.Diagnostics.Append(response.State.Get(ctx, &made)...)
	made.Previous = types.StringValue("none")
	if made.render(&response.Diagnostics) {
		response.Diagnostics.Append(response.State.Set(ctx, made)...)
	} else {
		response.State.RemoveResource(ctx)
	}
}

func (*release) Update(ctx context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	var updated releaseModel
	response.Diagnostics.Append(request.Plan.Get(ctx, &updated)...)
	response.Diagnostics.Append(request.State.GetAttribute(ctx, path.Root("manifest"), &updated.Previous)...)
	if updated.render(&response.Diagnostics) {
		response.Diagnostics.Append(response.State.Set(ctx, updated)...)
	}
}

// render fills in what follows from the values. It refuses the key "refused", and quotes its value.
func (model *releaseModel) render(problems *diag.Diagnostics) bool {
	var values map[string]string
	if err := json.Unmarshal([]byte(model.Values.ValueString()), &values); err != nil {
		problems.AddAttributeError(path.Root("values"), "The values are no JSON object of strings", err.Error())
		return false
	}
	if value, found := values["refused"]; found {
		problems.AddError("Bad value", fmt.Sprintf("The release %s cannot use %q.", model.Name.ValueString(), value))
		return false
	}
	manifest, err := json.MarshalIndent(values, "", "  ")
	if err != nil {
		problems.AddError("Cannot write the manifest", err.Error())
		return false
	}
	model.Manifest = types.StringValue(string(manifest))
	model.Archive = types.StringValue(base64.StdEncoding.EncodeToString(manifest))
	model.Link = types.StringValue("https://example.com/releases/" + model.Name.ValueString())
	return true
}
