debian runc runc
