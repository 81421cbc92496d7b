//! Lists each README.md and every page of docs/ for `src/lib.rs`, which makes doctests of them.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace");
    let (readme, docs) = (root.join("README.md"), root.join("docs"));
    println!("cargo::rerun-if-changed={}", docs.display());
    println!("cargo::rerun-if-changed={}", readme.display());

    let mut pages = vec![readme];
    for entry in fs::read_dir(docs)? {
        pages.push(entry?.path());
    }
    for folder in fs::read_dir(root.join("crates"))? {
        let readme = folder?.path().join("README.md");
        println!("cargo::rerun-if-changed={}", readme.display());
        pages.push(readme);
    }
    let modules: String = pages
        .iter()
        .filter(|page| {
            page.is_file() && page.extension().is_some_and(|extension| extension == "md")
        })
        .map(|page| {
            format!("#[doc = include_str!({page:?})]\nmod {} {{}}\n", module_name(root, page))
        })
        .collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("pages.rs"), modules)
}

fn module_name(root: &Path, page: &Path) -> String {
    let stem =
        page.strip_prefix(root).unwrap_or(page).with_extension("").to_string_lossy().to_lowercase();
    format!("page_{}", stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}
