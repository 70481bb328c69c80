//! The web page: in headless Chromium, and over plain HTTP for what a browser would never send.

mod browser;
mod journey;
mod pages;
mod people;
mod sessions;
pub mod visitor;

const MARKUP: &str = "<script>document.title='taken'</script><img src=x>";
