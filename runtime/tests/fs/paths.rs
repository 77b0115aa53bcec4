use std::collections::BTreeSet;
use std::io::ErrorKind;

use gmp::fs::{self, DirBuilder};

use crate::{in_temp_dir, one_blocking_thread};

#[test]
fn a_file_is_written_copied_linked_renamed_and_removed() {
    in_temp_dir(async |dir| {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| dir.join(name));
        fs::write(&a, "first").await?;
        assert_eq!(fs::copy(&a, &b).await?, 5);
        fs::hard_link(&a, &c).await?;
        fs::rename(&a, &d).await?;
        fs::write(&d, "second").await?;
        assert_eq!(fs::read(&b).await?, b"first");
        assert_eq!(fs::read_to_string(&c).await?, "second");
        assert!(!fs::try_exists(&a).await?);

        let mut permissions = fs::metadata(&b).await?.permissions();
        permissions.set_readonly(true);
        fs::set_permissions(&b, permissions).await?;
        assert!(fs::metadata(&b).await?.permissions().readonly());

        assert!(fs::try_exists(&c).await?);
        fs::remove_file(&c).await?;
        assert!(!c.exists());
        Ok(())
    });
}

#[test]
fn directories_are_made_and_removed() {
    in_temp_dir(async |dir| {
        let deep = dir.join("a/b/c");
        let refused = fs::create_dir(&deep).await.unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::NotFound);
        assert!(DirBuilder::new().create(&deep).await.is_err());
        fs::create_dir_all(&deep).await?;
        fs::remove_dir(&deep).await?;
        let deeper = deep.join("d");
        DirBuilder::new().recursive(true).create(&deeper).await?;
        assert!(deeper.is_dir());
        assert!(fs::remove_dir(dir.join("a")).await.is_err());
        fs::remove_dir_all(dir.join("a")).await?;
        assert!(!dir.join("a").exists());
        Ok(())
    });
}

#[test]
fn a_listing_gives_each_entry_once_however_many_there_are() {
    in_temp_dir(async |dir| {
        let mut names = BTreeSet::new();
        for count in [0, 1, 128, 300] {
            for name in (names.len()..count).map(|n| n.to_string()) {
                std::fs::write(dir.join(&name), &name)?;
                names.insert(name);
            }
            let (mut listing, mut unseen) = (fs::read_dir(dir).await?, names.clone());
            while let Some(entry) = listing.next_entry().await? {
                let name = entry.file_name().into_string().unwrap();
                assert!(unseen.remove(&name));
                assert_eq!(entry.path(), dir.join(&name));
                assert!(entry.file_type().await?.is_file());
                assert_eq!(entry.metadata().await?.len(), name.len() as u64);
            }
            assert!(unseen.is_empty());
            assert!(listing.next_entry().await?.is_none());
        }
        Ok(())
    });
}

#[test]
fn errors_keep_their_kind() {
    in_temp_dir(async |dir| {
        let path = dir.join("file");
        let kind = |error: std::io::Error| error.kind();
        assert_eq!(
            fs::read(&path).await.map_err(kind),
            Err(ErrorKind::NotFound)
        );
        fs::write(&path, [0xff]).await?;
        let text = fs::read_to_string(&path).await.map_err(kind);
        assert_eq!(text, Err(ErrorKind::InvalidData));
        let again = fs::File::create_new(&path).await.map_err(kind);
        assert_eq!(again.unwrap_err(), ErrorKind::AlreadyExists);
        let nul = fs::read("a\0b").await.map_err(kind);
        assert_eq!(nul, Err(ErrorKind::InvalidInput));
        Ok(())
    });
}

#[test]
fn a_call_on_a_stopped_runtime_says_so() {
    let handle = one_blocking_thread().handle().clone();
    let error = handle.block_on(fs::metadata(".")).unwrap_err();
    assert!(error.to_string().contains("shut down"), "{error}");
}

#[cfg(unix)]
#[test]
fn links_modes_and_inodes_work_on_unix() {
    use std::os::unix::fs::MetadataExt;

    in_temp_dir(async |dir| {
        let (private, link) = (dir.join("private"), dir.join("link"));
        DirBuilder::new().mode(0o700).create(&private).await?;
        fs::symlink(&private, &link).await?;
        assert_eq!(fs::read_link(&link).await?, private);
        assert_eq!(fs::canonicalize(&link).await?, private.canonicalize()?);
        assert!(fs::symlink_metadata(&link).await?.is_symlink());
        assert_eq!(fs::metadata(&link).await?.mode() & 0o777, 0o700);

        let mut options = fs::OpenOptions::new();
        options.write(true).create_new(true).mode(0o600);
        let secret = options.open(private.join("secret")).await?;
        let metadata = secret.metadata().await?;
        assert_eq!(metadata.mode() & 0o777, 0o600);
        let entry = fs::read_dir(&private).await?.next_entry().await?;
        assert_eq!(entry.unwrap().ino(), metadata.ino());
        Ok(())
    });
}
