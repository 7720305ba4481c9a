//! `examples/expense-reports`, as its README runs it.

use super::*;

#[test]
fn expense_reports_are_paid_repaired_filed_or_undone() {
    let broker = Project::example("expense-reports").start();
    broker.run(&[
        "send",
        "reports",
        "lunch.json",
        "taxi.json",
        "parking.json",
        "blank.json",
        "hotel.json",
    ]);
    let rejects = broker.await_files("out/rejects", 2);
    assert_contains(
        &rejects.iter().map(|name| broker.read(&format!("out/rejects/{name}"))).collect::<String>(),
        "see receipt",
    );
    broker.await_count("ledger", "delivered", 8);
    broker.ok(&["send", "decisions", "refusal.json"]);
    broker.await_all_closed();
    assert!(broker.list(&["--kind", "report"]).is_empty());

    let ledger = broker.read("out/ledger.txt");
    let of = |id| ledger.lines().filter_map(|line| line.strip_prefix(id)).collect::<Vec<_>>();
    assert_eq!(of("R1 "), ["reserved 42", "booked 42", "paid 42"]);
    assert_eq!(of("R2 "), ["reserved 18.5", "booked 18.5", "paid 18.5"]);
    assert_eq!(of("R5 "), ["reserved 900", "booked 900", "reversed 900", "released 900"]);
}
