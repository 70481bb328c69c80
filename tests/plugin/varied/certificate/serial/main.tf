resource "random_integer" "this" {
  min = 1
  max = 1000
}
