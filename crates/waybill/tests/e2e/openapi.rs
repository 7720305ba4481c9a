//! The admin API's description, held against the running broker.

use std::collections::BTreeSet;

use crate::support::*;

#[test]
fn each_path_takes_the_methods_and_needs_the_role_that_are_described() {
    let users = "users: { vera: { token: veras-long-enough-token, role: viewer } }";
    let broker = Broker::start(Config::web("").top(users));
    let item = broker.post("/in", "unwanted")["id"].clone();
    let ask = |method: &str, path: &str| {
        let url = format!("{}{}", broker.admin, path.replace("{id}", text(&item)));
        request(&method.to_uppercase(), &url).bearer_auth("veras-long-enough-token")
    };
    let document = Answer::to(ask("get", "/api/v1/openapi.json")).expect(200);
    for (path, operations) in document["paths"].as_object().unwrap() {
        let operations = operations.as_object().unwrap();
        let allow =
            Answer::to(ask("options", path)).headers["allow"].to_str().unwrap().to_lowercase();
        let served: BTreeSet<&str> = allow.split(',').filter(|method| *method != "head").collect();
        assert_eq!(served, operations.keys().map(String::as_str).collect(), "{path}");
        for (method, operation) in operations {
            let is_closed =
                matches!(operation["x-least-role"].as_str(), Some("operator" | "admin"));
            assert_eq!(
                ask(method, path).send().unwrap().status() == 403,
                is_closed,
                "{method} {path}"
            );
        }
    }
}
