# One of each construct that the JSON plan's `configuration` describes.

terraform {
  required_providers {
    random = { source = "hashicorp/random", version = ">=3, <4" }
    tls    = { source = "hashicorp/tls" }
  }
}

provider "tls" {
  proxy {
    from_env = false
  }
}

provider "random" {
  alias = "second"
}

variable "teams" {
  description = "Each one gets a certificate."
  type        = map(object({ size = number, tags = optional(list(string), []) }))
  default     = { ops = { size = 2 } }
}

variable "replicas" {
  type = number
}

variable "nothing" {
  type    = string
  default = null
}

locals {
  prefix = "shop-${var.replicas}"
}

resource "random_pet" "name" {
  count    = var.replicas
  provider = random.second
  prefix   = local.prefix
  length   = 1 + 2
  keepers  = { index = count.index, size = var.teams["ops"].size }
}

resource "terraform_data" "each" {
  for_each         = { a = 1, b = 2 }
  input            = [each.key, each.value, random_pet.name[0].id, random_pet.name[*].id, path.module]
  triggers_replace = upper("computed")
  depends_on       = [module.plain, random_pet.name]
}

module "certificate" {
  source    = "./certificate"
  for_each  = var.teams
  providers = { random = random.second }
  name      = "${each.key}.example"
  hours     = 24
}

module "plain" {
  source     = "./plain"
  count      = 1
  depends_on = [random_pet.name]
}

output "names" {
  description = "All of them."
  value       = [for key, one in module.certificate : "${key}: ${one.name}" if var.nothing == null]
}

output "one" {
  value      = module.certificate["ops"].name
  depends_on = [terraform_data.each]
}

output "constant" {
  value = { list = [1, "two", true], none = null }
}
