verify: [node --test]
checks: {grace: 2s}
review: {level: medium}
