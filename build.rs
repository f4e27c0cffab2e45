//! Generates the parser, and has the crate rebuilt when the embedded rules change.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=grammar/rules.lalrpop");
    println!("cargo::rerun-if-changed=rules");
    let out = std::env::var("OUT_DIR")?;
    lalrpop::Configuration::new().set_in_dir("grammar").set_out_dir(out).process()
}
