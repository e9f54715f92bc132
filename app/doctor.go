package app

import (
	"context"
	"fmt"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/doctor"
)

type doctorCommand struct {
	Config string `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else ./config.yml." placeholder:"FILE"`
	Live   bool   `help:"Also make one real model call."`
}

func (c *doctorCommand) Run(ctx context.Context) error {
	cfg, err := config.Load(c.Config)
	if err != nil {
		fmt.Println(doctor.Result{Name: "settings", State: doctor.Fail, Detail: err.Error()})
		return exitError{errReported, exitConfig}
	}
	var failed error
	for result := range doctor.Examine(ctx, patient(cfg), c.Live) {
		fmt.Println(result)
		if result.State == doctor.Fail {
			failed = errReported
		}
	}
	return failed
}

func patient(cfg config.Config) doctor.Patient {
	return doctor.Patient{Config: cfg, Sandbox: newSandbox, Gateway: newGateway, GitHub: newGitHub}
}
