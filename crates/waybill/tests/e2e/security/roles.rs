use super::*;

#[test]
fn each_role_may_do_what_the_one_below_it_may_and_more() {
    let broker = project(Config::web("").pull("out", "exists BTS.MessageType")).start();
    let id = broker.post("/in", "a")["id"].clone();
    let names = ["acme", "vera", "otto", "adam"];
    for (args, least) in [
        (&["status"][..], "vera"),
        (&["list"], "vera"),
        (&["events"], "vera"),
        (&["show", text(&id)], "vera"),
        (&["show", text(&id), "--body"], "otto"),
        (&["show", text(&id), "--original"], "otto"),
        (&["stop", "out"], "otto"),
        (&["send", "in", "ca.pem"], "otto"),
        (&["reload"], "adam"),
    ] {
        let allowed: Vec<_> = names.into_iter().skip_while(|name| *name != least).collect();
        let mut passed = names.to_vec();
        passed.retain(|name| run_as(&broker, name, args).code == 0);
        assert_eq!(passed, allowed, "{args:?}");
    }
    assert_contains(&run_as(&broker, "otto", &["shutdown"]).all(), "only an admin");
}

#[test]
fn an_action_is_recorded_under_its_users_name_and_a_removed_user_is_refused() {
    let broker = project(Config::web("")).start();
    let id = broker.post("/in", "a")["id"].clone();
    assert_eq!(run_as(&broker, "vera", &["terminate", text(&id)]).code, 1);
    assert_eq!(run_as(&broker, "otto", &["terminate", text(&id)]).code, 0);
    let shown = broker.json(&["show", text(&id)]);
    assert_eq!(shown["history"].as_array().unwrap().last().unwrap()["by"], "otto");
    broker.reload(Config::web(""));
    assert_contains(&run_as(&broker, "otto", &["status"]).all(), "refused the token");
}
