package main

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

// vault refuses the plan of its own deletion while it is locked.
type vault struct{ kept }

func newVault() resource.Resource {
	return &vault{kept{"vault", attributes{"locked": schema.BoolAttribute{Required: true}}}}
}

func (*vault) ModifyPlan(ctx context.Context, request resource.ModifyPlanRequest, response *resource.ModifyPlanResponse) {
	if !request.Plan.Raw.IsNull() {
		return
	}
	var locked bool
	response.Diagnostics.Append(request.State.GetAttribute(ctx, path.Root("locked"), &locked)...)
	if locked {
		response.Diagnostics.AddError("The vault is locked", "Apply locked = false before you delete it.")
	}
}
