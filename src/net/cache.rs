//! The downloads that were used last, in memory.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

const CAPACITY: u64 = 64 << 20;

/// Each download is kept under a name that pins its content. Whoever asks for one must first have shown its host that
/// they may read it.
pub struct ContentCache(Cache<String, Arc<[u8]>, BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<String, Arc<[u8]>> for BySize {
    fn weight(&self, name: &String, content: &Arc<[u8]>) -> u64 {
        (name.len() + content.len()) as u64
    }
}

impl Default for ContentCache {
    fn default() -> Self {
        // So few items are expected that there is one shard, in which one download may take most of the room.
        Self(Cache::with_weighter(32, CAPACITY, BySize))
    }
}

impl ContentCache {
    pub async fn get_or_fetch<E>(
        &self,
        name: &str,
        fetch: impl Future<Output = Result<Vec<u8>, E>>,
    ) -> Result<Arc<[u8]>, E> {
        self.0.get_or_insert_async(name, async { fetch.await.map(Arc::from) }).await
    }
}
