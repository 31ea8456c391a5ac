//! Lists the objects under a prefix, a page at a time.

use object_store::list::{PaginatedListOptions, PaginatedListStore};

use super::CloudError;
use super::bucket::{Bucket, Location};

/// The keys that start with the location's, in order.
pub fn keys(location: &Location) -> Result<Vec<String>, CloudError> {
    let (prefix, mut objects, mut page_token) = (location.url.key(), Vec::new(), None);
    loop {
        let answer = location.ask(|bucket| {
            let options = PaginatedListOptions { page_token: page_token.clone(), ..PaginatedListOptions::default() };
            let prefix = Some(prefix.to_owned()).filter(|prefix| !prefix.is_empty());
            async move {
                let store: &dyn PaginatedListStore = match &*bucket {
                    Bucket::S3 { store, .. } => store,
                    Bucket::Google(store) => store,
                    Bucket::Azure { store, .. } => store,
                    Bucket::Web(_) => return Err(CloudError::WebIsReadOnly.into()),
                };
                store.list_paginated(prefix.as_deref(), options).await
            }
        })?;
        let page = answer.outcome?;
        objects.extend(page.result.objects.into_iter().map(|object| (String::from(object.location), object.size)));
        page_token = page.page_token.filter(|token| !token.is_empty());
        if page_token.is_none() {
            return Ok(without_folders(objects, prefix));
        }
    }
}

/// Consoles mark a folder with an empty object, which the library lists without its closing slash.
fn without_folders(mut objects: Vec<(String, u64)>, prefix: &str) -> Vec<String> {
    objects.sort_unstable();
    let is_folder = |key: &str| {
        let folder = format!("{key}/");
        let next = objects.get(objects.partition_point(|(other, _)| *other < folder));
        next.is_some_and(|(next, _)| next.starts_with(&folder))
    };
    let files = objects.iter().filter(|(key, size)| key.starts_with(prefix) && (*size > 0 || !is_folder(key)));
    files.map(|(key, _)| key.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folder_marks_are_left_out_and_empty_files_are_not() {
        let objects = [("a/b/c", 9), ("a", 0), ("a/b", 0), ("a/b-d", 0)].map(|(key, size)| (key.to_owned(), size));
        assert_eq!(without_folders(objects.into(), "a/"), ["a/b-d", "a/b/c"]);
    }
}
